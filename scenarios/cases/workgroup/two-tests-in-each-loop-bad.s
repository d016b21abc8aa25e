; TARGET gfx950 workgroup=128
; Each wave has a loop of its own, which tests its counter twice.
; Here the second has a lower bound, so its wave writes a barrier too soon.
; ORACLE reasoned
  .amdgcn_target "amdgcn-amd-amdhsa--gfx950"
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dword s12, s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 0x100, v1
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 s8, v1
  s_mov_b32 s11, 0
  s_sub_u32 s14, s12, 1
  s_cmp_eq_u32 s8, 0
  s_cbranch_scc0 .Lsecond
.Lfirst:
  s_add_u32 s13, s11, 2
  s_cmp_lt_u32 s13, s12
  s_cbranch_scc1 .Lfirst_on
  s_add_u32 s13, s11, 1
  s_cmp_lt_u32 s13, s12
  s_cbranch_scc0 .Lfirst_end
.Lfirst_on:
  s_barrier
  s_addk_i32 s11, 1
  s_branch .Lfirst
.Lfirst_end:
  ds_read_b32 v3, v2                                            ; EXPECT race error lds-race
  s_waitcnt lgkmcnt(0)
  s_barrier
  global_store_dword v1, v3, s[6:7]
  s_endpgm
.Lsecond:
  s_add_u32 s13, s11, 2
  s_cmp_lt_u32 s13, s14
  s_cbranch_scc1 .Lsecond_on
  s_add_u32 s13, s11, 1
  s_cmp_lt_u32 s13, s14
  s_cbranch_scc0 .Lsecond_end
.Lsecond_on:
  s_barrier
  s_addk_i32 s11, 1
  s_branch .Lsecond
.Lsecond_end:
  s_barrier
  ds_write_b32 v1, v0
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_system_sgpr_workgroup_id_x 1
    .amdhsa_kernarg_size 20
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
