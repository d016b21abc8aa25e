// Writes tables/gfx*.txt, aliases.txt and symbols.txt from what LLVM's MC layer does. Run it through tools/dump-tables.
// It finds each operand's field and each modifier by changing one operand and watching the bytes and the text.
#include "chip.h"
#include "llvm/ADT/StringExtras.h"
#include <csignal>
#include <iostream>
#include <set>
extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUDisassembler();
}
using Strings = std::vector<std::string>;

// The installed headers don't name the target's operand types. These are the numbers in LLVM 23.
enum { FirstSource = 13, FirstInline = 29, BarrierId = 39, FirstConstant = 40, LastSource = 45, InputMods = 47 };
static const char *SourceTypes[] = {
    // A register or any constant. A pair of 64-bit values takes the constants of one.
    "i32", "i64", "i16", "f32", "f64", "bf16", "f16", "pkbf16", "pkf16", "pkf16", "pki16", "i64", "pkraw", "pki32", "pkf32", "f64",
    // A register or an inline constant.
    "i16", "i32", "i64", "bf16", "f16", "f32", "f64", "pki16", "pkbf16", "pkf16",
    // A barrier's id, the literals that are always there, and accumulators.
    "i32", "f32", "f16", "f64", "i32", "f32", "f64"};
static const Strings OperandFields = {"vdst",  "sdst",  "sdata", "src0",  "src1",   "src2",   "scale0", "scale1",
                                      "simm16", "sbase", "saddr", "srsrc", "ssamp",  "soffset", "vaddr", "vaddr1",
                                      "vaddr2", "vaddr3", "vaddr4", "vdata", "vdata1", "vdata2", "vdata3"};
static const Strings ListModifiers = {"op_sel", "op_sel_hi", "neg_lo", "neg_hi"};
static const std::map<std::string, std::string> FieldOfModifier = {
    {"mul", "omod"}, {"div", "omod"}, {"neg", "blgp_neg"}, {"done", "export_done"}, {"wait_va_vdst", "wait_vdst"},
    {"matrix_a_fmt", "matrix_a_format"}, {"matrix_b_fmt", "matrix_b_format"},
    {"matrix_a_scale_fmt", "matrix_a_scale_format"}, {"matrix_b_scale_fmt", "matrix_b_scale_format"}};
// From gfx11 on these are other names for an opcode with two bits of neg_lo set, which LLVM makes opcodes of their own.
static const std::map<std::string, std::string> SignedDots = {{"v_dot4_i32_i8", "v_dot4_i32_iu8"}, {"v_dot8_i32_i4", "v_dot8_i32_iu4"}};
static Chip *Wave32, *Wave64; // an operand whose width differs between these two is a lane mask

// The text of an instruction, or of one half of a pair, taken apart.
struct Text {
  std::string Mnemonic;
  Strings Operands;
  std::map<std::string, std::string> Modifiers;

  Text(StringRef Whole, const Format &F) {
    if (StringRef(F.Name).starts_with("VOPD"))
      Whole = F.Name.back() == 'X' ? Whole.split(" :: ").first : Whole.split(" :: ").second;
    Strings Words{""};
    int Depth = 0;
    for (char C : Whole) {
      Depth += (C == '(' || C == '[') - (C == ')' || C == ']');
      if (Depth == 0 && (C == ' ' || C == ',')) Words.emplace_back();
      else Words.back() += C;
    }
    Mnemonic = Words[0];
    for (StringRef Word : drop_begin(Words)) {
      auto [Key, Value] = Word.split(':');
      auto Renamed = FieldOfModifier.find(Key.str());
      std::string Name = Renamed == FieldOfModifier.end() ? Key.str() : Renamed->second;
      if (Name == "byte_sel" && StringRef(Mnemonic).starts_with("v_cvt_f")) Name = "source_byte_sel";
      if (!F.field(Name).empty()) Modifiers[Name] = Value;
      else if (!Word.empty() && Key != "quad_perm") Operands.push_back(Word.str());
    }
    if (Modifiers.count("row_mask")) Modifiers["dpp_ctrl"];
  }
  std::string operand(unsigned Place) const { return Place < Operands.size() ? Operands[Place] : ""; }
};

// One of LLVM's opcodes. Several of them make one row: with and without a return value, an address, AGPRs...
struct Variant {
  const Chip &C;
  const Format &F;
  unsigned Op;
  MCInst Plain;
  Encoding Base;

  Variant(const Chip &C, const Format &F, unsigned Op) : C(C), F(F), Op(Op), Plain(instance()), Base(C.encode(Plain)) {}
  const MCInstrDesc &desc() const { return C.II->get(Op); }

  MCInst instance(int Moved = -1) const {
    MCInst I = C.plain(Op, Moved);
    // The last operand of DPP8 is the source number that selects DPP8.
    if (StringRef(F.Name).ends_with("DPP8")) I.getOperand(I.size() - 1).setImm(0xe9);
    return I;
  }
  MCInst flipped(unsigned Index, int64_t Mask) const {
    MCInst I = Plain;
    I.getOperand(Index).setImm(I.getOperand(Index).getImm() ^ Mask);
    return I;
  }
  Text text(const MCInst &I) const { return Text(C.print(I), F); }

  auto rank() const {
    int Registers = 0, Width = 0;
    for (auto &O : desc().operands())
      if (auto *Class = C.regClass(O)) Registers++, Width += Class->getSizeInBits();
    StringRef Name = C.II->getName(Op);
    return std::tuple(!Name.contains("fake16"), -int(Base.Words), Registers, Plain.size(), -Width);
  }

  std::string fieldOf(const MCInst &Changed, bool Scalar) const {
    Bits Difference = C.encode(Changed).Value ^ Base.Value;
    for (unsigned Bit = 0; Bit < Difference.size(); Bit++) {
      if (!Difference[Bit]) continue;
      if (Bit >= F.Words * 32) return "literal";
      if (Scalar && is_contained(F.field("sdst"), Bit)) return "sdst";
      for (auto &Name : OperandFields)
        if (is_contained(F.field(Name), Bit)) return Name;
      return is_contained(F.field("offset"), Bit) ? "offset" : "";
    }
    return "";
  }

  std::string files(unsigned Index) const {
    const MCOperandInfo &O = desc().operands()[Index];
    const MCRegisterClass &Class = *C.regClass(O);
    std::string Files;
    if (MCRegister R = C.find(Class, "VGPR0")) Files += StringRef(C.RI->getName(R)).ends_with("LO16") ? "h" : "v";
    // Only from gfx9 on can SDWA read anything but VGPRs.
    if (C.Generation == 8 && StringRef(F.Name).ends_with("SDWA") && Files == "v") return Files;
    if (C.find(Class, "AGPR0")) Files += "a";
    if (C.find(Class, "SGPR0")) Files += "s";
    if (O.OperandType >= FirstSource && O.OperandType <= LastSource) Files += O.OperandType < FirstInline ? "ik" : "i";
    return Files;
  }

  std::string type(unsigned Index) const {
    const MCOperandInfo &O = desc().operands()[Index];
    auto *Narrow = Wave32->regClass(O), *Wide = Wave64->regClass(O);
    if (Narrow && Wide && Narrow->getSizeInBits() != Wide->getSizeInBits()) return "mask";
    // Where GWS data must be in an even register, LLVM calls it a pair.
    unsigned Width = C.II->getName(Op).starts_with("DS_GWS") ? 32 : C.regClass(O)->getSizeInBits();
    if (O.OperandType < FirstSource || O.OperandType > LastSource) return "b" + std::to_string(Width);
    std::string Type = SourceTypes[O.OperandType - FirstSource];
    unsigned Own = is_contained({"i64", "f64", "pki32", "pkf32"}, StringRef(Type)) ? 64 : 32;
    return Width > Own ? Type + "/" + std::to_string(Width) : Type;
  }

  std::string sourceModifiers(unsigned Index, unsigned Place) const {
    std::string Found;
    if (Index == 0 || desc().operands()[Index - 1].OperandType != InputMods) return Found;
    for (auto [Mask, Start, Name] : {std::tuple(1, "-", ":neg"), {2, "|", ":abs"}, {16, "sext", ":sext"}}) {
      MCInst I = flipped(Index - 1, Mask);
      if (C.encode(I).Value != Base.Value && StringRef(text(I).operand(Place)).starts_with(Start)) Found += Name;
    }
    return Found;
  }

  std::string immediateStyle(unsigned Index, unsigned Place) const {
    unsigned Type = desc().operands()[Index].OperandType;
    if (Type == MCOI::OPERAND_PCREL) return "branch";
    if (Type == BarrierId) return "r:si:i32";
    if (Type >= FirstConstant && Type <= LastSource) return SourceTypes[Type - FirstSource];
    std::string Small = text(flipped(Index, 1)).operand(Place), Large = text(flipped(Index, 100)).operand(Place);
    return Small == "0x1" ? "hex" : Large == "0x64" ? "short" : "decimal";
  }

  // The operands in the order of the text, each as field:use:files:type.
  std::vector<Strings> operands() const {
    Text Before = text(Plain);
    std::vector<Strings> Found(Before.Operands.size());
    for (unsigned Index = 0; Index < Plain.size(); Index++) {
      if (C.leader(Op, Index) != Index || desc().operands()[Index].OperandType == InputMods) continue;
      bool IsRegister = Plain.getOperand(Index).isReg();
      MCInst Changed = IsRegister ? instance(Index) : flipped(Index, 1);
      Strings After = text(Changed).Operands;
      unsigned Place = mismatch(Before.Operands, After).first - Before.Operands.begin();
      if (Place == Found.size() || !Found[Place].empty() || Before.Operands[Place] == "off") continue;
      if (!IsRegister) {
        StringRef Word = Before.Operands[Place];
        if (Word.starts_with("attr")) Found[Place] = {"attr", "attr"};
        else if (Word == "p10") Found[Place] = {fieldOf(Changed, false), "parameter"};
        else if (F.Name != "EXP") Found[Place] = {fieldOf(Changed, false), immediateStyle(Index, Place)};
        continue;
      }
      bool Reads = Index >= desc().getNumDefs(), Writes = !Reads;
      unsigned Source = Index;
      for (unsigned Other = Index + 1; Other < Plain.size(); Other++)
        if (C.leader(Op, Other) == Index) Reads = true, Source = Other;
      std::string Field = fieldOf(Changed, files(Index) == "s" && Writes);
      // A list of addresses goes by its first.
      if (Before.Operands[Place][0] == '[' && Field != "vaddr") continue;
      if (!StringRef(Field).starts_with("src")) Source = Index;
      Found[Place] = {Field, std::string(Reads ? "r" : "") + (Writes ? "w" : ""), files(Source),
                      type(Source) + sourceModifiers(Source, Place)};
    }
    auto Has = [&](StringRef Field) { return any_of(Found, [&](auto &O) { return !O.empty() && O[0] == Field; }); };
    for (auto [Place, Word] : enumerate(Before.Operands)) {
      if (!Found[Place].empty()) continue;
      if (StringRef(Word).starts_with("vcc")) Found[Place] = {"vcc", Place < 2 ? "w" : "r"};
      else if (Word == "off" && F.Name == "SCRATCH")
        Found[Place] = Has("saddr") ? Strings{"vaddr", "r", "v", "b32"} : Strings{"saddr", "r", "s", "b32"};
    }
    erase_if(Found, [](auto &O) { return O.empty(); });
    return Found;
  }

  // Adds the modifiers that some immediate makes appear. A list gets the bit of its field for each element.
  void modifiers(std::map<std::string, std::string> &Found) const {
    Text Before = text(Plain);
    for (auto &Modifier : Before.Modifiers) Found[Modifier.first];
    for (unsigned Index = 0; Index < Plain.size(); Index++) {
      if (!Plain.getOperand(Index).isImm()) continue;
      for (int Mask : {1, 2, 3, 4, 8, 16, 32, 1 << 11}) {
        MCInst I = flipped(Index, Mask);
        Bits Value = C.encode(I).Value, Difference = Value ^ Base.Value;
        for (auto &[Name, List] : text(I).Modifiers) {
          unsigned Changed = get(Difference, F.field(Name));
          if (Changed == 0 && (is_contained(ListModifiers, Name) || get(Value, F.field(Name)) == 0)) continue;
          std::string &Elements = Found[Name];
          if (!is_contained(ListModifiers, Name) || count(List, '1') != 1 || !has_single_bit(Changed)) continue;
          Elements.resize(List.size() / 2, '-');
          Elements[List.find('1') / 2] = '0' + countr_zero(Changed);
        }
      }
    }
  }
};

// Everything on a row after its opcode number.
static std::string describe(std::vector<Variant> &Variants) {
  const Variant &Best = *max_element(Variants, [](auto &A, auto &B) { return A.rank() < B.rank(); });
  const Format &F = Best.F;
  bool IsHalf = StringRef(F.Name).starts_with("VOPD");
  auto Operands = Best.operands();
  std::map<std::string, std::string> Modifiers;
  for (const Variant &V : Variants) {
    if (std::get<0>(V.rank()) != std::get<0>(Best.rank()) || (IsHalf && &V != &Best)) continue;
    V.modifiers(Modifiers);
    if (V.C.Generation != 9 || F.field("acc").empty()) continue;
    for (auto &Other : V.operands())
      for (auto &O : Operands)
        if (O.size() == 4 && Other.size() == 4 && O[0] == Other[0] && O[2] != Other[2]) {
          std::string Both;
          for (char File : StringRef("vasik"))
            if (is_contained(O[2] + Other[2], File)) Both += File;
          O[2] = Both;
        }
  }

  Text Sample = Best.text(Best.Plain);
  std::string Row = Sample.Mnemonic + " |";
  Bits Rest = Best.Base.Value;
  auto Clear = [&](StringRef Field) { put(Rest, F.field(Field), 0); };
  for (auto &Test : F.Tests) put(Rest, Test.first, 0);
  for (const char *Field : {"op", "vaddr1", "vaddr2", "vaddr3"}) Clear(Field);
  for (auto &O : Operands) {
    Row += " " + join(O, ":");
    Clear(O[0]);
    if (O.size() == 4 && StringRef(O[2]).starts_with("va")) Clear(O[0] == "src0" ? "acc0" : O[0] == "src1" ? "acc1" : "acc");
    if (O[0] == "vaddr" && O[2] == "v") Clear("vaddr4");
    if (O[0] == "soffset") Clear("imm"), Clear("soe");
    if (O[0] == "vaddr" && F.Name == "SCRATCH") Clear("sve");
  }
  Row += " |";
  for (auto &[Name, P] : F.Fields) {
    // A carry-out takes the place of gfx6's clamp bit.
    bool IsTaken = any_of(Operands, [&, &P = P](auto &O) { return O[0] == "sdst" && is_contained(F.field("sdst"), P[0]); });
    if (!Modifiers.count(Name) || IsTaken) continue;
    Row += " " + Name;
    if (is_contained(ListModifiers, Name)) {
      Row += "[" + Modifiers[Name] + "]" + (Sample.Modifiers.count(Name) ? "*" : "");
      continue;
    }
    if (Name != "fi" && all_of(Variants, [&, &P = P](auto &V) { return get(V.Base.Value, P); })) Row += "!";
    Clear(Name);
  }
  // The constant 0 in an unused source is the business of src/isa/unused.rs.
  for (const char *Field : {"src0", "src1", "src2", "unused_src"})
    if (get(Rest, F.field(Field)) == 128 && StringRef(Sample.Mnemonic).starts_with("v_")) Clear(Field);
  // Bits that LLVM sets although no operand stands for them.
  for (unsigned Bit = 0; Bit < F.Words * 32 && !IsHalf; Bit++) {
    if (!Rest[Bit]) continue;
    unsigned Low = Bit;
    while (Rest[Bit + 1]) Bit++;
    Row += " +" + std::to_string(Bit) + (Bit > Low ? ":" + std::to_string(Low) : "");
  }
  Row += " |";
  const MCInstrDesc &D = Best.desc();
  for (auto [Use, Registers] : {std::pair("reads:", D.implicit_uses()), {"writes:", D.implicit_defs()}})
    for (MCPhysReg R : Registers) {
      std::string Name = StringRef(Best.C.RI->getName(R)).lower();
      if (Name == "exec" || (!IsHalf && is_contained({"vcc", "m0", "scc", "flat_scr"}, StringRef(Name))))
        Row += " " + (Use + Name);
    }
  return Row;
}

using Key = std::pair<std::string, unsigned>; // format and opcode number

// The opcodes of gfx6 and gfx7 that the assembler takes. LLVM has no disassembler for these.
static std::set<unsigned> assembledOpcodes(const Chip &C) {
  Strings Lines;
  std::vector<MCInst> Instances;
  for (unsigned Op = 0; Op < C.II->getNumOpcodes(); Op++) {
    StringRef Name = C.II->getName(Op);
    bool Old = Name.ends_with("_si") || Name.ends_with("_ci") || Name.contains("_gfx6") || Name.contains("_gfx7") ||
               (Name.starts_with("IMAGE") && !Name.contains("_gfx") && !Name.ends_with("_vi"));
    if (C.II->get(Op).isPseudo() || !Old || Name.contains("pad_s_nop")) continue;
    // Some need a dmask, glc or fewer SGPRs, so try with each immediate set too, and with a constant for a source.
    for (int Index = -1; Index < int(C.II->get(Op).getNumOperands()); Index++)
      for (int Value : {1, 3, 15}) {
        MCInst I = C.plain(Op);
        bool Skips = Index >= 0 && (Name.starts_with("V_WRITELANE") ? Index != 2 : Name.starts_with("V_") || !I.getOperand(Index).isImm());
        if (Skips) continue;
        if (Index >= 0) I.getOperand(Index) = MCOperand::createImm(Value);
        // With no operands, the long encoding prints as the short one.
        Lines.push_back(C.print(I) + (I.size() == 0 && Name.contains("_e64") ? "_e64" : ""));
        Instances.push_back(I);
      }
  }
  std::set<unsigned> Found;
  for (auto [Result, I] : zip(C.assemble(Lines), Instances))
    if (!Result.Text.empty() && Result.value() == C.encode(I).Value) Found.insert(I.getOpcode());
  return Found;
}

// The opcodes that the disassembler finds in every opcode's encoding, and in every number of every format.
static std::set<unsigned> decodedOpcodes(const Chip &C, const std::vector<Format> &Formats) {
  std::set<unsigned> Found;
  bool HasAgprData = C.STI->checkFeatures("+gfx90a-insts");
  auto Visit = [&](const Bits &Value) {
    auto I = C.decode(Value);
    if (I && (HasAgprData || !C.II->getName(I->getOpcode()).contains("_agpr"))) Found.insert(I->getOpcode());
  };
  for (unsigned Op = 0; Op < C.II->getNumOpcodes(); Op++) {
    if (C.II->get(Op).isPseudo()) continue;
    MCInst I = C.plain(Op);
    if (C.II->getName(Op).contains("dpp8")) I.getOperand(I.size() - 1).setImm(0xe9);
    Bits Value = C.encode(I).Value;
    Visit(Value);
    // llc puts these into code for gfx13, where the disassembler lacks them.
    if (C.Generation == 13 && is_contained({"S_WAIT_BVHCNT_gfx12", "S_WAIT_XCNT_gfx12"}, C.II->getName(Op))) Found.insert(Op);
    // An offset of zero beside a register would read as the form that has none.
    if (C.II->getName(Op).contains("_SGPR_IMM")) Visit(Value.set(32));
    // Without sc1, some of gfx942's atomics read as gfx90a's.
    if (C.II->getName(Op).contains("ATOMIC") && C.II->getName(Op).ends_with("_gfx940")) Visit(Value.set(25));
  }
  for (const Format &F : Formats)
    for (unsigned Op = 0; Op < 1u << F.field("op").size() && !F.field("dmask").empty(); Op++)
      for (unsigned Mask : {1, 3, 15}) {
        Bits Value;
        put(Value, F.Tests[0].first, F.Tests[0].second[0]);
        put(Value, F.field("op"), Op);
        put(Value, F.field("dmask"), Mask);
        Visit(Value);
      }
  return Found;
}

struct Dump {
  std::map<Key, std::string> Rows;
  std::set<std::string> Mnemonics;
  std::set<std::tuple<std::string, int, std::string>> Symbols; // kind, value and name
  std::map<std::string, std::set<std::string>> Samples; // operand texts, by family
};

static std::string withoutSuffix(StringRef Name) {
  for (const char *Suffix : {"_dpp", "_sdwa", "_e32", "_e64"}) Name.consume_back(Suffix);
  return Name.str();
}

// The start of a name, which an alias shares with its opcode.
static std::string family(StringRef Name) {
  if (Name.starts_with("ds") || Name.starts_with("lds")) return "ds";
  return Name.contains("bvh") ? "bvh" : Name.take_front(2).str();
}

// Collects the names that some immediate of `V` prints after `Opening`.
static void symbols(Dump &D, const Variant &V, const char *Kind, int Count, StringRef Opening, StringRef Prefix) {
  for (unsigned Index = 0; Index < V.Plain.size(); Index++)
    for (int Value = 0; Value < Count && V.Plain.getOperand(Index).isImm(); Value++) {
      std::string Text = V.C.print(V.flipped(Index, Value));
      StringRef Name = StringRef(Text).split(Opening).second.take_until([](char C) { return C == ')' || C == ']'; });
      bool IsFormat = StringRef(Kind) == "format";
      if (IsFormat && int(get(V.C.encode(V.flipped(Index, Value)).Value, V.F.field("format"))) != Value) continue;
      if (Name.starts_with(Prefix))
        D.Symbols.emplace(Kind, Value, StringRef(Kind) == "hwreg" ? cut(Name, ",")[0] : join(cut(Name, " "), ""));
    }
}

static Dump dump(const Chip &C, const std::vector<Format> &Formats) {
  std::map<Key, std::vector<Variant>> Groups;
  Dump D;
  for (unsigned Op : C.Disassembler ? decodedOpcodes(C, Formats) : assembledOpcodes(C)) {
    if (C.Generation >= 11 && SignedDots.count(getToken(C.print(C.plain(Op))).first.str())) continue;
    // gfx11.7 has moved this opcode, and the disassembler still takes the old number.
    if (C.STI->checkFeatures("+gfx11-7-insts") && getToken(C.print(C.plain(Op))).first.starts_with("v_med3_f16")) continue;
    bool IsDpp8 = C.II->getName(Op).contains("dpp8");
    for (const Format &F : Formats) {
      if (IsDpp8 != StringRef(F.Name).ends_with("DPP8")) continue;
      Variant V(C, F, Op);
      if (!F.matches(V.Base.Value) || V.Base.Words < F.Words) continue;
      // The disassembler takes 64-bit DPP on chips from before it existed.
      if (StringRef(F.Name).ends_with("DPP") && C.II->getName(Op).contains("F64") && !C.STI->checkFeatures("+dpp-64bit")) break;
      Groups[{F.Name, get(V.Base.Value, F.field("op"))}].push_back(V);
      if (F.Name.back() != 'X') break;
    }
  }
  for (auto &[K, Variants] : Groups) {
    StringRef Name = StringRef(D.Rows[K] = describe(Variants)).split(' ').first;
    D.Mnemonics.insert(withoutSuffix(Name));
    if (Name == "s_getreg_b32") symbols(D, Variants[0], "hwreg", 64, "hwreg(", "HW_REG");
    if (Name == "s_sendmsg") symbols(D, Variants[0], "message", C.Generation < 11 ? 1024 : 256, "sendmsg(", "MSG");
    if (Name == "tbuffer_load_format_x") symbols(D, Variants[0], "format", 128, "format:[", "BUF_FMT");
    if (K.first.find("DPP") != K.first.npos || K.first.find("SDWA") != K.first.npos || Name.starts_with("v_dual")) continue;
    for (const Variant &V : Variants) {
      std::string Operands = StringRef(C.print(V.Plain)).split(' ').second.str();
      if (!V.F.field("dmask").empty()) Operands = StringRef(Operands).split(" dim:").first.str();
      D.Samples[family(Name)].insert(Operands);
    }
  }
  return D;
}

// The names that the assembler takes for another opcode, as "alias mnemonic".
static std::set<std::string> aliases(const Chip &C, Dump &D, const std::set<std::string> &Candidates) {
  Strings Names, Lines;
  copy_if(Candidates, std::back_inserter(Names), [&](auto &Name) { return !D.Mnemonics.count(Name); });
  for (auto [Name, Result] : zip(Names, C.assemble(Names))) {
    StringRef Error = Result.Error;
    if (Error.contains("not supported") || Error.contains("invalid instruction")) continue;
    Lines.push_back(Name);
    for (auto &Operands : D.Samples[family(Name)])
      Lines.push_back(Name + " " + Operands + (family(Name) == "im" ? " dmask:1 dim:1D" : ""));
  }
  std::set<std::string> Found;
  for (auto [Line, Result] : zip(Lines, C.assemble(Lines))) {
    if (Result.Text.empty()) continue;
    auto Decoded = C.Disassembler ? C.decode(Result.value()) : std::nullopt;
    std::string Mnemonic = withoutSuffix(getToken(Decoded ? C.print(*Decoded) : Result.Text).first);
    if (C.Generation >= 11 && SignedDots.count(Mnemonic)) Mnemonic = SignedDots.at(Mnemonic);
    if (D.Mnemonics.count(Mnemonic)) Found.insert(cut(Line, " ")[0] + " " + Mnemonic);
    else errs() << C.Name << ": no row for " << Result.Text << "\n";
  }
  return Found;
}

// Runs of neighbouring processors as `first..last`; nothing if all of them have the row.
static std::string chipList(const Strings &All, const std::set<std::string> &Present, bool MayOmit) {
  std::string List;
  for (unsigned First = 0; First < All.size(); First++) {
    if (!Present.count(All[First])) continue;
    unsigned Last = First;
    while (Last + 1 < All.size() && Present.count(All[Last + 1])) Last++;
    if (MayOmit && Last - First + 1 == All.size()) return "";
    List += " " + All[First] + (Last > First ? ".." + All[Last] : "");
    First = Last;
  }
  return List;
}

static bool lacksWave64(StringRef Name) { return Name.starts_with("gfx125") || Name.starts_with("gfx12-5"); }

// Arguments: the folder of the tables, then PROCESSOR:GENERATION in the order of processors.rs.
int main(int Count, char **Arguments) {
  struct sigaction OnFault = {};
  OnFault.sa_handler = [](int) { Guarded ? siglongjmp(Escape, 1) : abort(); };
  OnFault.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &OnFault, nullptr);
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  Wave32 = new Chip("gfx1030", 10, 32);
  Wave64 = new Chip("gfx1030", 10, 64);
  const char *Header = "# Written by tools/dump-tables from the AMDGPU target of LLVM 23 (Apache-2.0 WITH LLVM-exception).\n"
                       "# Don't edit: correct it in classes.txt. docs/isa-tables.md explains the columns.\n";
  std::string Folder = Arguments[1];
  std::map<int, Strings> Generations;
  Strings Everything;
  for (int Index = 2; Index < Count; Index++) {
    auto Parts = cut(Arguments[Index], ":");
    Generations[std::stoi(Parts[1])].push_back(Everything.emplace_back(Parts[0]));
  }

  std::vector<std::pair<Chip *, Dump>> Dumps;
  std::set<std::string> Candidates;
  std::map<std::tuple<std::string, int, std::string>, std::set<std::string>> Symbols;
  for (std::string Name; std::getline(std::cin, Name);)
    if (Name[0] != '#') Candidates.insert(Name);
  for (auto &[Generation, Names] : Generations) {
    auto Formats = readFormats(Folder + "/formats.txt", Generation);
    std::map<std::pair<Key, std::string>, std::map<int, std::set<std::string>>> Rows;
    for (auto &Name : Names)
      for (int Wave : {32, 64}) {
        if (Wave == 32 ? Generation < 10 : lacksWave64(Name)) continue;
        Chip *C = new Chip(Name, Generation, Wave);
        Dump D = dump(*C, Formats);
        for (auto &[K, Row] : D.Rows) Rows[{K, Row}][Wave].insert(Name);
        for (auto &Symbol : D.Symbols) Symbols[Symbol].insert(Name);
        Candidates.insert(D.Mnemonics.begin(), D.Mnemonics.end());
        if (Wave == 32 || Generation < 10) Dumps.emplace_back(C, D);
      }
    std::ofstream File(Folder + "/gfx" + std::to_string(Generation) + ".txt");
    File << Header;
    for (auto &[Row, Waves] : Rows) {
      std::set<std::string> Present = Waves[32];
      Present.insert(Waves[64].begin(), Waves[64].end());
      bool Needs32 = Waves[64].empty() && !all_of(Present, lacksWave64);
      File << Row.first.first << " " << Row.first.second << " " << Row.second << " |" << chipList(Names, Present, true)
           << (Needs32 ? " wave32" : Generation >= 10 && Waves[32].empty() ? " wave64" : "") << "\n";
    }
  }

  std::ofstream SymbolFile(Folder + "/symbols.txt");
  SymbolFile << Header;
  for (auto &[Symbol, Present] : Symbols) {
    auto &[Kind, Value, Name] = Symbol;
    SymbolFile << Kind << " " << Value << " " << Name << chipList(Everything, Present, false) << "\n";
  }

  std::map<std::string, std::set<std::string>> Aliases;
  std::map<std::set<std::string>, std::set<std::string>> Known; // chips with the same opcodes have the same aliases
  for (auto &[C, D] : Dumps) {
    if (!Known.count(D.Mnemonics)) Known[D.Mnemonics] = aliases(*C, D, Candidates);
    for (auto &Alias : Known[D.Mnemonics]) Aliases[Alias].insert(C->Name);
  }
  std::ofstream File(Folder + "/aliases.txt");
  File << Header;
  for (auto &[Alias, Present] : Aliases) File << Alias << chipList(Everything, Present, false) << "\n";
}
