; TARGET gfx942
; With xnack left open the rule is a warning, and a nop that serves it is needed.
; STRICT
    .amdgcn_target "amdgcn-amd-amdhsa--gfx942"
    global_load_dword v2, v0, s[0:1]
    global_store_dword v1, v3, s[0:1]                                   ; EXPECT hazard warning vmem-clause
    v_mov_b32 v9, 0
    global_load_dword v4, v0, s[0:1]
    s_nop 0                                                             ; EXPECT needed
    global_store_dword v1, v3, s[0:1]
    s_endpgm
