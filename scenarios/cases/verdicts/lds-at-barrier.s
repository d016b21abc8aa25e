; TARGET gfx942
; A permute touches no LDS memory, so only the write draws the warning.
; STRICT
    ds_bpermute_b32 v2, v0, v1
    s_barrier
    ds_write_b32 v0, v1
    s_barrier                                                           ; EXPECT missing-wait warning lds-at-barrier
    s_endpgm
