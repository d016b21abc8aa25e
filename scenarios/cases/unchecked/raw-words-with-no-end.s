; TARGET gfx942
; With no label, these words are no table.
    s_endpgm
.long 0xdc508000, 0x01000000
.long 0x7e040301    ; EXPECT missing-wait error
