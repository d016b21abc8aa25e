; TARGET gfx950 workgroup=128
; The loop puts six stores behind the copy. A path with fewer trips is impossible, and must not hide what the wait is for.
; ORACLE reasoned
k:
  v_lshlrev_b32 v1, 2, v0
  s_nop 0
  v_readfirstlane_b32 s8, v1
  s_mov_b32 m0, s8
  s_mov_b32 s9, 3
  global_load_lds_dword v1, s[4:5]
.Lloop:
  global_store_dword v1, v0, s[6:7]
  global_store_dword v1, v0, s[6:7]
  s_add_i32 s9, s9, -1
  s_cmp_lg_u32 s9, 0
  s_cbranch_scc1 .Lloop
  s_waitcnt vmcnt(6)                                            ; EXPECT needed
  ds_write_b32 v1, v0
  s_endpgm
