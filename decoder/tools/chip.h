// One processor in one wave size, as LLVM's MC layer and llvm-mc know it.
#pragma once
#include "formats.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCFixup.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"
#include <csetjmp>
#include <optional>
using namespace llvm;

// LLVM faults on a few odd operands. The handler of SIGSEGV jumps here.
inline sigjmp_buf Escape;
inline volatile bool Guarded;
template <class F> bool survives(F Body) {
  if (sigsetjmp(Escape, 0)) return Guarded = false;
  Guarded = true;
  Body();
  Guarded = false;
  return true;
}

struct Encoding {
  Bits Value;
  unsigned Words = 0;
};

// What llvm-mc made of one line: the text with its encoding, or an error.
struct Assembled {
  std::string Text, Error;

  Bits value() const {
    auto Bytes = cut(StringRef(Text).split("encoding: [").second, ",");
    Bits Value;
    for (auto &Byte : reverse(Bytes)) Value = Value << 8 | Bits(std::strtol(Byte.c_str(), nullptr, 16));
    return Value;
  }
};

struct Chip {
  std::string Name, Features;
  int Generation;
  Triple TT{"amdgcn-amd-amdhsa"};
  MCInstrInfo *II;
  MCRegisterInfo *RI;
  MCSubtargetInfo *STI;
  MCInstPrinter *Printer;
  MCCodeEmitter *Emitter;
  MCDisassembler *Disassembler = nullptr;

  Chip(std::string Name, int Generation, int Wave) : Name(Name), Generation(Generation) {
    Features = "+wavefrontsize" + std::to_string(Wave) + (Generation >= 11 ? ",+real-true16" : "");
    std::string Error;
    const Target *T = TargetRegistry::lookupTarget(TT, Error);
    II = T->createMCInstrInfo();
    RI = T->createMCRegInfo(TT);
    STI = T->createMCSubtargetInfo(TT, Name, Features);
    MCAsmInfo *AI = T->createMCAsmInfo(*RI, TT, *new MCTargetOptions);
    auto *Context = new MCContext(TT, *AI, *RI, *STI);
    Printer = T->createMCInstPrinter(TT, 0, *AI, *II, *RI);
    Emitter = T->createMCCodeEmitter(*II, *Context);
    if (Generation >= 8) Disassembler = T->createMCDisassembler(*STI, *Context);
  }

  const MCRegisterClass *regClass(const MCOperandInfo &O) const {
    int Id = II->getOpRegClassID(O, STI->getHwMode(MCSubtargetInfo::HwMode_RegInfo));
    return Id < 0 ? nullptr : &RI->getRegClass(Id);
  }

  // The register of a class that starts with this one, such as VGPR8.
  MCRegister find(const MCRegisterClass &Class, const std::string &First) const {
    static std::map<std::pair<unsigned, std::string>, MCRegister> Cache;
    auto [Entry, New] = Cache.try_emplace({Class.getID(), First});
    if (New)
      for (MCPhysReg R : Class)
        if (StringRef(RI->getName(R)).split('_').first == First) return Entry->second = R;
    return Entry->second;
  }

  MCRegister pick(const MCRegisterClass &Class, unsigned Number) const {
    for (const char *File : {"VGPR", "AGPR", "SGPR"})
      if (MCRegister R = find(Class, File + std::to_string(Number))) return R;
    return *Class.begin();
  }

  // The def to which an operand is tied, or the operand itself.
  unsigned leader(unsigned Op, unsigned Index) const {
    int Tie = II->get(Op).getOperandConstraint(Index, MCOI::TIED_TO);
    return Tie < 0 ? Index : Tie;
  }

  // An instance with zero immediates and registers that don't overlap. Operand `Moved` gets another register.
  MCInst plain(unsigned Op, int Moved = -1) const {
    MCInst I;
    I.setOpcode(Op);
    int Spacing = II->getName(Op).starts_with("V_MFMA") && !II->getName(Op).contains("SCALE") ? 32 : 8;
    for (auto [Index, O] : enumerate(II->get(Op).operands())) {
      int Leader = leader(Op, Index);
      const MCRegisterClass *Class = regClass(O);
      I.addOperand(Class ? MCOperand::createReg(pick(*Class, Leader % 11 * Spacing + (Leader == Moved ? 4 : 0)))
                         : MCOperand::createImm(0));
    }
    return I;
  }

  Encoding encode(const MCInst &I) const {
    SmallVector<char> Bytes;
    SmallVector<MCFixup> Fixups;
    Encoding E;
    if (!survives([&] { Emitter->encodeInstruction(I, Bytes, Fixups, *STI); })) return E;
    for (int Index = Bytes.size() - 1; Index >= 0; Index--) E.Value = E.Value << 8 | Bits(uint8_t(Bytes[Index]));
    E.Words = Bytes.size() / 4;
    return E;
  }

  std::optional<MCInst> decode(const Bits &Value) const {
    uint8_t Bytes[24];
    for (unsigned Index = 0; Index < 24; Index++) Bytes[Index] = (Value >> Index * 8 & Bits(255)).to_ulong();
    MCInst I;
    uint64_t Size;
    bool Ok = false;
    survives([&] { Ok = Disassembler->getInstruction(I, Size, Bytes, 0, nulls()) == MCDisassembler::Success; });
    return Ok ? std::optional(I) : std::nullopt;
  }

  // The text without the printer's comments.
  std::string print(const MCInst &I) const {
    std::string Text;
    raw_string_ostream Stream(Text);
    if (!survives([&] { Printer->printInst(&I, 0, "", *STI, Stream); })) return "";
    for (size_t At; (At = Text.find("/*")) != Text.npos;) Text.erase(At, Text.find("*/", At) + 2 - At);
    return StringRef(Text).trim().str();
  }

  std::vector<Assembled> assemble(const std::vector<std::string> &Lines) const {
    SmallString<64> Temporary;
    sys::fs::createUniquePath("dump-tables-%%%%%%%%", Temporary, true);
    std::string Path(Temporary), Line;
    std::ofstream Source(Path);
    for (auto [Index, Text] : enumerate(Lines)) Source << "L" << Index << ": " << Text << "\n";
    Source.close();
    std::string Command = "llvm-mc-23 -triple=amdgcn -show-encoding -mcpu=" + Name + " -mattr=" + Features;
    (void)!system((Command + " <" + Path + " >" + Path + ".out 2>" + Path + ".err").c_str());
    std::vector<Assembled> Results(Lines.size());
    unsigned Index = 0;
    for (std::ifstream Out(Path + ".out"); std::getline(Out, Line);)
      if (sscanf(Line.c_str(), "L%u:", &Index) != 1 && StringRef(Line).contains("encoding:"))
        Results[Index].Text = StringRef(Line).trim();
    for (std::ifstream Err(Path + ".err"); std::getline(Err, Line);)
      if (sscanf(Line.c_str(), "<stdin>:%u:", &Index) == 1) Results[Index - 1].Error = Line;
    for (const char *Suffix : {"", ".out", ".err"}) sys::fs::remove(Path + Suffix);
    return Results;
  }
};
