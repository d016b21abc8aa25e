; TARGET gfx1250
; The guide forbids both overlaps. LLVM 23 and Triton 3.9 make the first.
; STRICT
    v_cvt_scale_pk8_bf16_fp4 v[4:7], v5, v1                             ; EXPECT hazard warning result-overlap
    v_cvt_scale_pk8_bf16_fp8 v[8:11], v[10:11], v1                      ; EXPECT hazard error result-overlap
    s_endpgm
