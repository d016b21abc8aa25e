; TARGET gfx1250
; STRICT
    v_perm_pk16_b4_u4 v[0:1], v4, v5, v[6:7]
    s_mov_b32 s0, 0                                                     ; EXPECT hazard warning perm-pk16
    v_perm_pk16_b4_u4 v[2:3], v4, v5, v[6:7]
    v_nop                                                               ; EXPECT needed
    s_endpgm
