; TARGET gfx950 workgroup=128
; Both waves store the same data, which only a run can tell. Three arguments then pick one of eight rows, and one row races.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dwordx4 s[8:11], s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  v_and_b32 v2, 0xff, v1
  s_waitcnt lgkmcnt(0)
  global_load_dword v4, v2, s[4:5]
  s_waitcnt vmcnt(0)
  ds_write_b32 v2, v4
  s_waitcnt lgkmcnt(0)
  s_barrier
  v_xor_b32 v2, 0x100, v1
  s_cmp_eq_u32 s8, 0
  s_cbranch_scc1 .Lpicked0
  v_add_u32 v2, 512, v2
.Lpicked0:
  s_cmp_eq_u32 s9, 0
  s_cbranch_scc1 .Lpicked1
  v_add_u32 v2, 1024, v2
.Lpicked1:
  s_cmp_eq_u32 s10, 0
  s_cbranch_scc1 .Lpicked2
  v_add_u32 v2, 2048, v2
.Lpicked2:
  ds_write_b32 v1, v0 offset:2560
  ds_read_b32 v3, v2                                            ; EXPECT race error lds-race
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
  .end_amdhsa_kernel
