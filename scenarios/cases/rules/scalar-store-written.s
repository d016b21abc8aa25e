; TARGET gfx90a
; Each way to the end needs s_dcache_wb. The sources disagree on a store with glc.
; STRICT
    s_store_dword s2, s[0:1], 0
    s_dcache_wb
    s_cbranch_scc0 again
    s_endpgm
again:
    s_store_dword s2, s[0:1], 4 glc
    s_endpgm                                                            ; EXPECT hazard warning scalar-store-unwritten
