; TARGET gfx942
; STRICT
    v_readfirstlane_b32 s4, v1
    s_cbranch_execz other
    s_mov_b32 s4, s6
use:
    global_store_dword v1, v0, s[4:5] ; EXPECT hazard warning valu-sgpr-vmem
    s_endpgm
other:
    s_mov_b32 s4, s7
    s_branch use
