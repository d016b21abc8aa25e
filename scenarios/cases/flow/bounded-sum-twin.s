; TARGET gfx90a
; With no upper bound the sum may overflow, and the number of groups is then negative.
    s_cmp_lt_i32 s4, 1
    s_cbranch_scc1 done
    global_load_dword v1, v0, s[0:1]
    s_add_i32 s5, s4, 15
    s_ashr_i32 s5, s5, 4
    s_cmp_gt_i32 s5, 0
    s_cbranch_scc0 use
    s_waitcnt vmcnt(0)
use:
    v_add_f32 v2, v1, v1    ; EXPECT missing-wait
done:
    s_endpgm
