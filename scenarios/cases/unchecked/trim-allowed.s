; TARGET gfx942
; `fix --trim` must leave the nop that the user has asked to keep.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
    v_mov_b32 v1, 0
    s_nop 7             ; wavesim: allow(redundant) ; EXPECT kept
    v_mov_b32 v2, v1
    s_endpgm
