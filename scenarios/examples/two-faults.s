; y[i] += a * x[i], with two mistakes and one wait that is not needed.
    .amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
    s_load_dwordx4 s[4:7], s[0:1], 0        ; y, x
    s_load_dword s8, s[0:1], 16             ; 1 / a
    v_lshlrev_b32 v0, 2, v0
    s_waitcnt lgkmcnt(0)
    global_load_dword v1, v0, s[4:5]
    global_load_dword v2, v0, s[6:7]
    s_waitcnt vmcnt(1)
    v_rcp_f32 v3, s8
    v_fmac_f32 v1, v2, v3
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v1, s[4:5]
    s_endpgm
