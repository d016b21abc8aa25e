; TARGET gfx942
; Compiler output with its directives filtered out. The second kernel lacks two waits.
first:
    s_load_dwordx2 s[0:1], s[4:5], 0x0
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v0, s[0:1]
    s_endpgm
second:
    s_load_dwordx2 s[0:1], s[4:5], 0x0
    global_load_dword v1, v0, s[0:1]    ; EXPECT missing-wait error
    global_store_dword v0, v1, s[0:1]    ; EXPECT missing-wait error
    s_endpgm
