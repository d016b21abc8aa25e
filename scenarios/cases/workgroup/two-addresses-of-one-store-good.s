; TARGET gfx950 workgroup=128
; The second address of the first wave is the first address of the second, but they store the same values.
; ORACLE reasoned
; EXIT 0
  v_lshlrev_b32 v1, 2, v0
  v_add_u32 v2, 64, v0
  ds_write2_b32 v1, v0, v2 offset1:64
  s_endpgm
