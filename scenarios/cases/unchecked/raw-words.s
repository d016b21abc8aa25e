; TARGET gfx942
; Instructions that are written as numbers are code, after a stated size too.
; STRICT
.type k,@function
k:
    s_endpgm
.size k, . - k
.long 0xdc508000, 0x01000000
.long 0x7e040301    ; EXPECT missing-wait error
.long 0xbf810000
