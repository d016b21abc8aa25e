; TARGET gfx942 workgroup=64
; The copy and the read take their addresses from one argument, whatever it is.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
.text
.globl k
.p2align 8
.type k,@function
k:
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_load_dword s8, s[0:1], 16
    v_lshlrev_b32 v1, 2, v0
    s_waitcnt lgkmcnt(0)
    s_mov_b32 m0, s8
    v_add_u32 v4, s8, v1
    global_load_lds_dword v1, s[4:5]
    s_waitcnt vmcnt(0)
    global_load_lds_dword v1, s[6:7]
    ds_read_b32 v3, v4                                          ; EXPECT missing-wait error lds-copy
    s_waitcnt lgkmcnt(0)
    global_store_dword v1, v3, s[4:5]
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 20
  .amdhsa_group_segment_fixed_size 256
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
