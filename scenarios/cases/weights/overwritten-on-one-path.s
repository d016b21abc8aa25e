; TARGET gfx942
; The longer path has no SALU write, and a fault weighs what it does on the worst path.
    v_readfirstlane_b32 s4, v1
    s_cbranch_execz other
    s_mov_b32 s4, s6
use:
    global_store_dword v1, v0, s[4:5] ; EXPECT hazard error valu-sgpr-vmem
    s_endpgm
other:
    s_mov_b32 s7, 0
    s_branch use
