; TARGET gfx600
; The rules of gfx6 that only one source has.
; STRICT
    s_mov_b32 m0, 0
    s_sendmsg sendmsg(MSG_INTERRUPT)                                    ; EXPECT hazard warning salu-m0-msg-gds
    s_mov_b32 s4, 0
    s_buffer_load_dword s8, s[0:3], s4                                  ; EXPECT hazard warning salu-sgpr-sbuffer
    v_readfirstlane_b32 s5, v0
    buffer_load_dword v1, off, s[0:3], s5                               ; EXPECT hazard warning valu-sgpr-vmem
    v_interp_p1_f32 v2, v0, attr0.x
    v_readfirstlane_b32 s6, v2                                          ; EXPECT hazard warning interp-readlane
    s_endpgm
