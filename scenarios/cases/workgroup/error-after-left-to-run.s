; TARGET gfx950:xnack- workgroup=128
; Data picks the address of the first store, which only a run can judge. The search still finds the later race.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 0x100, v1
  global_load_dword v4, v1, s[0:1]
  s_waitcnt vmcnt(0)
  ds_write_b32 v4, v0
  s_waitcnt lgkmcnt(0)
  s_barrier
  v_cmp_ne_u32 vcc, 0, v4
  s_and_saveexec_b64 s[4:5], vcc
  s_cbranch_execz .Lskip
  ds_write_b32 v1, v0 offset:1024
.Lskip:
  s_or_b64 exec, exec, s[4:5]
  ds_write_b32 v1, v0
  ds_read_b32 v3, v2                                            ; EXPECT race error lds-race
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[0:1]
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
