; TARGET gfx942
; A busy matrix pipeline stalls the next MFMA, and packed f32. A nop that only such a stall makes needless is kept.
; STRICT
    v_mfma_f32_16x16x16_f16 v[0:3], v[20:21], v[22:23], 0
    v_mfma_f32_16x16x16_f16 v[4:7], v[20:21], v[22:23], 0
    v_mfma_f32_16x16x16_f16 v[8:11], v[20:21], v[22:23], 0
    s_nop 4                                                             ; EXPECT kept
    v_add_f32 v30, v3, v3
    s_nop 15

; Instructions that issue while the pipeline is busy shorten the stall, so they count once.
    v_mfma_f32_16x16x16_f16 v[0:3], v[20:21], v[22:23], 0
    v_mov_b32 v31, 0
    v_mov_b32 v31, 0
    v_mov_b32 v31, 0
    v_mfma_f32_16x16x16_f16 v[4:7], v[20:21], v[22:23], 0
    v_mov_b32 v31, 0
    v_mov_b32 v31, 0
    v_add_f32 v30, v3, v3                                               ; EXPECT hazard error mfma-valu-read
    s_nop 15

; An MFMA from before the producer may be long over.
    v_mfma_f32_32x32x8_f16 a[0:15], v[20:21], v[22:23], 0
    v_mov_b32 v24, 0
    v_mfma_f32_16x16x16_f16 v[4:7], v[24:25], v[22:23], 0               ; EXPECT hazard error
    s_nop 15

; An f32 MFMA has a pipeline of its own.
    v_mfma_f32_16x16x16_f16 v[0:3], v[20:21], v[22:23], 0
    v_mfma_f32_16x16x4_f32 v[4:7], v[20], v[22], 0
    v_mov_b32 v31, 0
    v_mov_b32 v31, 0
    v_mov_b32 v31, 0
    v_add_f32 v30, v3, v3                                               ; EXPECT hazard error mfma-valu-read
    s_nop 15

; The stall must lie on every path.
    v_mfma_f32_16x16x16_f16 v[0:3], v[20:21], v[22:23], 0
    s_cbranch_scc0 skipped
    v_mfma_f32_16x16x16_f16 v[4:7], v[20:21], v[22:23], 0
skipped:
    v_mfma_f32_16x16x16_f16 v[8:11], v[20:21], v[22:23], 0
    v_add_f32 v30, v3, v3                                               ; EXPECT hazard error mfma-valu-read
    s_endpgm
