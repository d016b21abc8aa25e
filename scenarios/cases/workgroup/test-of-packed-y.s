; TARGET gfx950:xnack-
; Only the row with y = 1 reads, so a workgroup of one dimension shows nothing. The race is left to a run.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dwordx2 s[10:11], s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  v_mov_b32 v3, 0
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 s8, v1
  v_and_b32 v1, 0x3ff, v0
  v_lshlrev_b32 v1, 2, v1
  ds_write_b32 v1, v1
  v_and_b32 v7, 0xffc00, v0
  v_cmp_eq_u32 vcc, 0x400, v7
  s_and_saveexec_b64 s[12:13], vcc
  v_xor_b32 v2, 0x100, v1
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 24
  .amdhsa_next_free_vgpr 32
  .amdhsa_next_free_sgpr 48
  .amdhsa_accum_offset 32
  .amdhsa_group_segment_fixed_size 8192
  .amdhsa_system_vgpr_workitem_id 1
  .end_amdhsa_kernel
