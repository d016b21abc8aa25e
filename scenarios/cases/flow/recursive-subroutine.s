; TARGET gfx900
; A local subroutine has no convention to fall back on.
; STRICT
    s_call_b64 s[30:31], again
    s_endpgm
again:
    s_cbranch_scc1 done
    s_call_b64 s[28:29], again                                          ; EXPECT incomplete
done:
    s_setpc_b64 s[30:31]
