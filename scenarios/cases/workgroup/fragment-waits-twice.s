; TARGET gfx1200 workgroup=64
; Both waves store other values to one word. That lacks a barrier, and no wait at the later barrier would help. The code
; before a fragment may have the signal for its second wait, which must not make the store seem to follow the first.
; ORACLE reasoned
  v_mov_b32 v1, 0
  v_lshrrev_b32 v2, 5, v0
  ds_store_b32 v1, v2                                           ; EXPECT race error lds-race
  s_barrier_signal -1
  s_barrier_wait -1
  s_barrier_wait -1
  s_endpgm
