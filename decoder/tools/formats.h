// Reads tables/formats.txt for the table dumper.
#pragma once
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include <bitset>
#include <fnmatch.h>
#include <fstream>
#include <map>
#include <string>
#include <vector>

using Bits = std::bitset<192>;
using Positions = std::vector<unsigned>; // the bits of a field, lowest first

inline std::vector<std::string> cut(llvm::StringRef Text, llvm::StringRef Separator) {
  llvm::SmallVector<llvm::StringRef> Parts;
  Text.split(Parts, Separator, -1, false);
  return {Parts.begin(), Parts.end()};
}

inline unsigned get(const Bits &B, const Positions &P) {
  unsigned Value = 0;
  for (unsigned I = 0; I < P.size(); I++) Value |= B[P[I]] << I;
  return Value;
}

inline void put(Bits &B, const Positions &P, unsigned Value) {
  for (unsigned I = 0; I < P.size(); I++) B[P[I]] = Value >> I & 1;
}

struct Format {
  std::string Name;
  unsigned Words = 0;
  std::vector<std::pair<Positions, std::vector<unsigned>>> Tests;
  std::vector<std::pair<std::string, Positions>> Fields;

  const Positions &field(llvm::StringRef Wanted) const {
    static const Positions None;
    for (auto &[Name, P] : Fields)
      if (Name == Wanted) return P;
    return None;
  }
  unsigned testedBits() const {
    unsigned Count = 0;
    for (auto &Test : Tests) Count += Test.first.size();
    return Count;
  }
  bool matches(const Bits &B) const {
    return llvm::all_of(Tests, [&](auto &Test) { return llvm::is_contained(Test.second, get(B, Test.first)); });
  }
  void add(llvm::StringRef Item) {
    auto [Key, Value] = Item.split('=');
    if (Key == "words") {
      Words = std::stoi(Value.str());
    } else if (Key.consume_front("?")) {
      Tests.push_back({positions(Key), {}});
      for (auto &V : cut(Value, "/")) Tests.back().second.push_back(std::stoi(V, nullptr, 0));
    } else {
      auto Old = llvm::find_if(Fields, [&, Key = Key](auto &F) { return F.first == Key; });
      if (Old == Fields.end()) Old = Fields.emplace(Old, Key.str(), Positions());
      Old->second = positions(Value.split('*').first);
    }
  }
  static Positions positions(llvm::StringRef Text) {
    Positions P;
    for (auto &Part : cut(Text, ",")) {
      auto Ends = cut(Part, ":");
      for (int Bit = std::stoi(Ends.back()); Bit <= std::stoi(Ends.front()); Bit++) P.push_back(Bit);
    }
    return P;
  }
};

// The formats of one generation, those that test the most bits first.
inline std::vector<Format> readFormats(const std::string &Path, int Generation) {
  std::vector<Format> Formats;
  std::ifstream File(Path);
  for (std::string Line; std::getline(File, Line);) {
    auto Items = cut(Line, " ");
    if (Items.empty() || Line[0] == '#') continue;
    auto Range = cut(Items[1], "-");
    if (Generation < std::stoi(Range.front()) || Generation > std::stoi(Range.back())) continue;
    for (auto &Name : cut(Items[0], ",")) {
      auto Named = [&](const Format &F) { return fnmatch(Name.c_str(), F.Name.c_str(), 0) == 0; };
      if (Name.find('*') == Name.npos && llvm::none_of(Formats, Named)) Formats.push_back({Name});
      for (Format &F : Formats)
        if (Named(F))
          for (auto &Item : llvm::drop_begin(Items, 2)) F.add(Item);
    }
  }
  llvm::stable_sort(Formats, [](auto &A, auto &B) { return A.testedBits() > B.testedBits(); });
  return Formats;
}
