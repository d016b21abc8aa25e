; TARGET gfx950 workgroup=128
; A read is in flight at a barrier. The other wave writes its bytes in a later block, and the result is used after that.
; ORACLE reasoned
  .amdgcn_target "amdgcn-amd-amdhsa--gfx950:xnack-"
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx2 s[4:5], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 0x100, v1
  s_mov_b32 s9, 0
  s_waitcnt lgkmcnt(0)
  ds_read_b32 v3, v2
  s_barrier                                                     ; EXPECT missing-wait error lds-at-barrier
.Lloop:
  s_add_i32 s9, s9, 1
  s_cmp_lt_u32 s9, 2
  s_cbranch_scc1 .Lloop
  ds_write_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[4:5]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
