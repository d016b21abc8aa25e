; Adds the word at its second argument to the word at its first.
        .amdgcn_target "amdgcn-amd-amdhsa--gfx950:xnack-"
        .globl add
        .p2align 8
        .type add,@function
add:
        s_load_dwordx4 s[4:7], s[0:1], 0
        v_mov_b32 v0, 0
        s_waitcnt lgkmcnt(0)
        global_load_dword v1, v0, s[4:5]
        global_load_dword v2, v0, s[6:7]
        s_waitcnt vmcnt(0)
        v_add_u32 v1, v1, v2
        global_store_dword v0, v1, s[4:5]
        s_endpgm
        .size add, . - add

        .rodata
        .p2align 6
        .amdhsa_kernel add
        .amdhsa_next_free_vgpr 4
        .amdhsa_next_free_sgpr 16
        .amdhsa_accum_offset 4
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .end_amdhsa_kernel
