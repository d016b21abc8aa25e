; TARGET gfx1250
; A tensor load at the end of one trip fills the buffer that the next trip reads, and nothing in the loop waits for it.
; ORACLE reasoned
  tensor_load_to_lds s[0:3], s[4:11]
  s_wait_tensorcnt 0
.Lloop:
  s_barrier_signal -1                                           ; EXPECT missing-wait warning lds-at-barrier
  s_barrier_wait -1
  ds_load_b32 v2, v1
  s_wait_dscnt 0
  v_add_nc_u32 v3, v3, v2
  v_xor_b32 v1, 0x1000, v1
  s_xor_b32 s1, s1, 0x1000
  tensor_load_to_lds s[0:3], s[4:11]
  s_add_co_i32 s12, s12, -1
  s_cmp_lg_u32 s12, 0
  s_cbranch_scc1 .Lloop
  s_endpgm
