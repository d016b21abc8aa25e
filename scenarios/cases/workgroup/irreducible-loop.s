; TARGET gfx803
; The loop has two entries, and the sides of the branch in it rejoin only after its back edge. The search still ends.
; ORACLE reasoned
; STRICT
  s_cbranch_scc1 second
first:
  ds_write_b32 v0, v7
  s_cbranch_vccnz last
second:
  v_mov_b32 v1, 0
last:
  s_cbranch_execnz first
  s_endpgm
