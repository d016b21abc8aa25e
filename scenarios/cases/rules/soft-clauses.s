; TARGET gfx90a:xnack+
; A load may overwrite its own address only when alone; a run of stores is no fault.
; STRICT
    global_load_dword v2, v0, s[0:1]
    global_load_dword v0, v1, s[0:1]                                    ; EXPECT hazard error vmem-clause
    s_waitcnt vmcnt(0)
    global_load_dword v0, v0, s[0:1]
    s_nop 0                                                             ; EXPECT needed
    global_store_dword v1, v2, s[0:1]
    global_store_dword v1, v2, s[0:1] offset:4
    global_load_dword v1, v3, s[0:1]
    s_load_dword s4, s[2:3], 0
    s_load_dword s2, s[0:1], 0                                          ; EXPECT hazard error smem-clause
    s_endpgm
