// Each feature of the language, as words of data. `// = ` gives the words that a line emits.
.rodata

// Operators
.long 1 + 2 << 3, 1 | 2 + 4, 6 ! 1, 7 / 2, -7 % 4                   // = 17 7 -2 3 -3
.long 1 == 1, 1 < 0, 1 <> 2, 2 && 3, 0 || 0, !5, !0, ~1             // = -1 0 -1 1 0 0 1 -2
.long -8 >> 33, 1 < 2 == -1, [1 + 1] * 3, 2 + 3 & 1                 // = 2147483647 -1 6 3
.long 'a', '\n', 010, 0b11, 0X1f, 1U                                // = 97 10 8 3 31 1
.long max(1, 7, 3), or(1, 4), alignto(9, 8), totalnumvgprs(2, 5)    // = 7 5 16 10
.long totalnumvgprs(0, 5), extrasgprs(1, 0, 0)                      // = 5 2
.long occupancy(8, 8, 512, 8, 8, 20, 130)                           // = 3
.long .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_stepping // = 9 10

// Symbols
count = 1
count = count + 1
.equ twice, count * 2
.set count, 9
.long twice, count, later, 2f - 1f                                  // = 4 9 5 8
later = 5
1: .long 0, . - 1b                                                  // = 0 4
2: 1: .long 1b - 2b                                                 // = 0
"odd name" = 3
.long "odd name"                                                    // = 3

// Data
.byte 1, 2; a comment
.short -1                                                           // = -65023
.ascii "a;/"
.asciz ""                                                           // = 3095393
.quad 1 << 32                                                       // = 0 1
.fill 2, 2, 0x101                                                   // = 16843009
.float 1.0, -2.5e-1                                                 // = 1065353216 -1098907648
.uleb128 300
.sleb128 -200                                                       // = 2125988524
.skip 3, 1
.p2align 2, 2                                                       // = 33620225
# a comment
.long /* a comment */ 1, /* that goes
on */ 2                                                             // = 1 2

// Conditions
.if 0
  .if 1
    .error "skipped"
  .else
    .error "skipped"
  .endif
.elseif count == 9
  .long 1                                                           // = 1
.else
  .error "skipped"
.endif
.ifndef nothing
.ifdef count
.ifc a b, a b
.ifnes "a", "b"
.ifb
.ifle 0
  .long 2                                                           // = 2
.endif
.endif
.endif
.endif
.endif
.endif

// Macros
.macro pair first:req, second = 7
  .long \first, \second
.endm
pair 1                                                              // = 1 7
pair 1 2                                                            // = 1 2
pair 1 + 2, (3 * 4)                                                 // = 3 12
pair 5 -1                                                           // = 4 7
pair second=3, first=4                                              // = 4 3
pair "1 + 1",                                                       // = 2 7
.macro rest first, others:vararg
  .long \others
.endm
rest 1, 2, 3                                                        // = 2 3
.macro down n
  .if \n == 0
    .exitm
  .endif
  .long \n
  down (\n - 1)
.endm
down 3                                                              // = 3 2 1
.macro define name, value
  .macro get_\name
    .long \value\()0
  .endm
.endm
define x, 4
get_x                                                               // = 40
.purgem get_x
define x, 5
get_x                                                               // = 50
.macro unique
  .Lhere\@: .long \@
.endm
unique                                                              // = 15
unique                                                              // = 16

// Repetition
i = 0
.rept 2
  .rept 2
    .long i
    i = i + 1
  .endr
.endr                                                               // = 0 1 2 3
.irp n, 4, 5 6
  .long \n
.endr                                                               // = 4 5 6
.irpc n, 78
  .long \n
.endr                                                               // = 7 8
.rept 0
  .error "skipped"
.endr

// The alternate syntax
.altmacro
.macro indexed number
  .long table_\number, number
.endm
table_6 = 66
indexed %2 * 3                                                      // = 66 6
pair <1, 2>, <3 !> 2>                                               // = 1 2 -1
.noaltmacro

// Registers used so far
.text
v_mov_b32 v[count + 1], s[count]
.rodata
.long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr                // = 11 10
