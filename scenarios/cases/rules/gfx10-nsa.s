; TARGET gfx1010
; Two rules that only ACO has.
; STRICT
    v_writelane_b32 v20, s0, 0
    image_sample v10, [v5, v2], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D ; EXPECT hazard warning writelane-nsa
    v_mov_b32 v21, 0
    s_mov_b32 exec_lo, -1
    image_sample_d v11, [v5, v2, v0, v4, v1, v3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D ; EXPECT hazard warning exec-nsa
    s_endpgm
