; TARGET gfx950 workgroup=64
; No path reaches the code after the first end, which may be a kernel that has lost its name.
; ORACLE reasoned
  .type k,@function
k:
  s_endpgm
  v_lshlrev_b32 v1, 2, v0
  s_mov_b32 m0, 0
  s_nop 0
  global_load_lds_dword v1, s[0:1]
  ds_read_b32 v2, v1                                            ; EXPECT missing-wait error lds-copy
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v2, s[0:1]
  s_endpgm
  .size k, . - k
