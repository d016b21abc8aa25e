; TARGET gfx950:xnack- workgroup=128
; One test skips both a write and its wait. The loops after them are too long for a second search to rule that path out.
; ORACLE reasoned
; EXIT 0
  .text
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
  s_cmp_eq_u32 s2, 0
  s_cbranch_scc1 a
  ds_write_b32 v1, v0
a:
  s_cmp_eq_u32 s2, 0
  s_cbranch_scc1 b
  s_waitcnt lgkmcnt(0)
b:
  s_barrier
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[0:1]
  s_barrier
  v_cmp_lt_u32 vcc, 0, v4
  s_and_saveexec_b64 s[20:21], vcc
  s_cbranch_execz done
  s_mov_b32 s10, 0
l0:
  s_mov_b32 s11, 0
l1:
  s_mov_b32 s12, 0
l2:
  s_add_u32 s14, s10, s11
  s_add_u32 s14, s14, s12
  s_lshl_b32 s14, s14, 2
  v_add_u32 v6, s14, v1
  ds_write_b32 v6, v0
  s_add_u32 s12, s12, 1
  s_cmp_lt_u32 s12, 100
  s_cbranch_scc1 l2
  s_add_u32 s11, s11, 1
  s_cmp_lt_u32 s11, 100
  s_cbranch_scc1 l1
  s_add_u32 s10, s10, 1
  s_cmp_lt_u32 s10, 100
  s_cbranch_scc1 l0
done:
  s_or_b64 exec, exec, s[20:21]
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_write_b32 v1, v0
  s_endpgm
  .size k, .-k
  .rodata
  .p2align 6
  .amdhsa_kernel k
  .amdhsa_next_free_vgpr 16
  .amdhsa_next_free_sgpr 32
  .amdhsa_accum_offset 16
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 4096
  .end_amdhsa_kernel
