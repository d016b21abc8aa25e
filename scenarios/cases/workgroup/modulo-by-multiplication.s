; TARGET gfx950:xnack- workgroup=64
; Three buffers take turns by `i % 3`, as a compiler computes it. Once the counter is no longer followed, neither is the buffer.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dword s8, s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  s_mov_b32 s9, 0
  s_mov_b32 s6, 0
  s_waitcnt lgkmcnt(0)
.Lloop:
  v_add_u32 v2, s6, v1
  s_add_i32 s9, s9, 1
  s_mul_hi_u32 s7, s9, 0xaaaaaaab
  s_lshr_b32 s7, s7, 1
  s_mul_i32 s7, s7, 3
  s_sub_i32 s7, s9, s7
  s_lshl_b32 s6, s7, 8
  s_mov_b32 m0, s6
  s_waitcnt vmcnt(0)
  global_load_lds_dword v1, s[0:1]
  ds_read_b32 v3, v2                                            ; EXPECT missing-wait warning lds-copy-unplaced
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[0:1]
  s_cmp_lt_u32 s9, s8
  s_cbranch_scc1 .Lloop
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
