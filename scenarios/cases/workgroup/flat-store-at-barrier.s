; TARGET gfx900:xnack- workgroup=128
; The pointer comes from the aperture in SH_MEM_BASES, so the store in flight may be one to LDS.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_getreg_b32 s4, hwreg(HW_REG_SH_MEM_BASES, 16, 16)
  s_lshl_b32 s4, s4, 16
  v_lshlrev_b32 v2, 2, v0
  v_mov_b32 v3, s4
  v_xor_b32 v1, 0x100, v2
  flat_store_dword v[2:3], v0
  s_barrier                                                     ; EXPECT missing-wait warning lds-at-barrier
  ds_read_b32 v4, v1
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v4, s[0:1]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
