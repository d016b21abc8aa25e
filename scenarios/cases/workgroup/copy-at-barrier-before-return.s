; TARGET gfx950
; The code after this fragment may read the bytes of the copy, trusting in the barrier.
; ORACLE reasoned
  s_mov_b32 m0, 0
  s_nop 0
  global_load_lds_dword v0, s[0:1]
  s_barrier                                                     ; EXPECT missing-wait warning lds-at-barrier
  s_waitcnt vmcnt(0)
