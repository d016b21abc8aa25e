; TARGET gfx90a
; v8 is not allocated, so v7 may not be the amount; v7 as the value is fine.
; STRICT
    v_lshlrev_b64 v[0:1], v7, v[2:3]                                    ; EXPECT hazard error shift64-high-reg
    v_lshlrev_b64 v[0:1], v2, v[6:7]
    s_endpgm
