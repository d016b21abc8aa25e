; TARGET gfx900
; A loop count is tested twice, between the two tests of each of three options.
; STRICT
    s_cmp_eq_u32 s1, 0
    s_cbranch_scc1 a
    v_mov_b32 v2, 1
a:
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc1 b
    v_mov_b32 v2, 2
b:
    s_cmp_eq_u32 s3, 0
    s_cbranch_scc1 c
    v_mov_b32 v2, 3
c:
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 skipped
    global_load_dword v1, v0, s[8:9]
skipped:
    s_cmp_eq_u32 s4, 0
    s_cbranch_scc1 done
    s_waitcnt vmcnt(0)                                                  ; EXPECT needed
done:
    v_mov_b32 v1, 0
    s_cmp_eq_u32 s1, 0
    s_cbranch_scc1 end
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc1 end
    s_cmp_eq_u32 s3, 0
    s_cbranch_scc1 end
    v_mov_b32 v2, 4
end:
    s_endpgm
