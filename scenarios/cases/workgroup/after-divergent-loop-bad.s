; TARGET gfx950 workgroup=128
; Data decides which lanes enter a branch and how long each loops. After that all are active again, and the addresses exact.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dword s12, s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 s8, v1
  v_xor_b32 v2, 0x100, v1
  global_load_dword v4, v1, s[4:5]
  s_waitcnt vmcnt(0)
  v_cmp_lt_u32 vcc, 0, v4
  s_and_saveexec_b64 s[14:15], vcc
  s_cbranch_execz .Lend
  s_mov_b64 s[16:17], 0
.Lloop:
  v_lshrrev_b32 v4, 1, v4
  v_cmp_eq_u32 vcc, 0, v4
  s_or_b64 s[16:17], vcc, s[16:17]
  s_andn2_b64 exec, exec, s[16:17]
  s_cbranch_execnz .Lloop
.Lend:
  s_or_b64 exec, exec, s[14:15]
  ds_write_b32 v1, v4
  s_waitcnt lgkmcnt(0)
  v_nop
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
