; y[i] += x[i] / d, with two mistakes and one wait that is not needed.
    .amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
    .globl scale
    .p2align 8
    .type scale,@function
scale:
    s_load_dwordx4 s[4:7], s[0:1], 0        ; y, x
    s_load_dword s8, s[0:1], 16             ; d
    v_lshl_add_u32 v0, s2, 8, v0            ; i = 256 * workgroup + work-item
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
    .size scale, . - scale

    .rodata
    .p2align 6
    .amdhsa_kernel scale
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 9
    .amdhsa_accum_offset 4
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .end_amdhsa_kernel
