; TARGET gfx950 workgroup=128
; The second address of the first wave is the first address of the second, and they store different values.
; ORACLE reasoned
  v_lshlrev_b32 v1, 2, v0
  v_add_u32 v2, 1, v0
  ds_write2_b32 v1, v0, v2 offset1:64                           ; EXPECT race error lds-race
  s_endpgm
