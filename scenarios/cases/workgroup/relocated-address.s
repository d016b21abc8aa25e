; TARGET gfx950 workgroup=64
; A linker has yet to say where the buffer lies, so its literal of 0 is no address.
; ORACLE reasoned
  v_mov_b32 v1, 0x1000
  s_mov_b32 m0, buffer@abs32@lo
  s_nop 0
  global_load_lds_dword v0, s[0:1]
  ds_read_b32 v2, v1                                            ; EXPECT missing-wait warning lds-copy-unplaced
  s_endpgm
