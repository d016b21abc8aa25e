; TARGET gfx90a:xnack-
; `fix --trim --target gfx90a:xnack-` must not leave a file that still claims any xnack mode and breaks under xnack+.
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
    s_load_dwordx2 s[2:3], s[0:1], 0
    s_nop 0    ; EXPECT kept
    s_load_dwordx2 s[0:1], s[0:1], 8
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v0, s0
    s_endpgm
