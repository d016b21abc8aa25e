; TARGET gfx942
; Code that the conditions of its branches rule out is proved dead, so nothing in it is a fault.
; STRICT
    s_cbranch_scc0 done
    s_cbranch_scc1 done
    global_load_dword v1, v0, s[0:1]
    v_mov_b32 v2, v1
done:
    s_endpgm
