; TARGET gfx942
; Old firmware enters at the start and new firmware 256 bytes in. Both ways are checked.
; STRICT
    .amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
    .globl k
    .p2align 8
    .type k,@function
k:
    s_load_dword s2, s[0:1], 0
    s_waitcnt lgkmcnt(0)                                                ; EXPECT needed
    s_branch body
    .p2align 8
    v_readfirstlane_b32 s2, v0
body:
    v_mov_b32 v1, s2                                                    ; EXPECT hazard error valu-sgpr-valu
    s_endpgm
    .rodata
    .p2align 6
    .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_user_sgpr_kernarg_preload_length 1
    .amdhsa_next_free_vgpr 2
    .amdhsa_next_free_sgpr 3
    .amdhsa_accum_offset 4
    .end_amdhsa_kernel
