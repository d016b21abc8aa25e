; TARGET gfx950:xnack- workgroup=64
; Each lane either clears its word or copies into it. The store has the offset in its instruction, and the copy in M0.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  global_load_dword v2, v1, s[0:1]
  v_readfirstlane_b32 s6, v1
  s_waitcnt vmcnt(0)
  v_cmp_eq_u32 vcc, 0, v2
  s_and_saveexec_b64 s[2:3], vcc
  ds_write_b32 v1, v2 offset:1024
  s_xor_b64 exec, exec, s[2:3]
  s_add_i32 m0, s6, 1024
  s_nop 0
  global_load_lds_dword v1, s[0:1]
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
