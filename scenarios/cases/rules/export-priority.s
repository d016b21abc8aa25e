; TARGET gfx1150
; The sequence after the export is missing.
; STRICT
    exp mrt0 v0, v1, v2, v3 done
    s_endpgm                                                            ; EXPECT hazard error export-priority
