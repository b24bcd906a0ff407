#!/bin/sh
# Makes the documents one folder up. It needs LibreOffice and Chromium, which the tests do not.
cd "$(dirname "$0")" || exit
convert() { soffice --headless --convert-to "$1" --outdir "${3:-..}" "$2"; }
convert docx lease.fodt
convert pptx plan.fodp
convert xlsx stock.fods
scratch=$(mktemp -d)
sed 's/<text:change [^>]*>//' lease.fodt >"$scratch/lease.fodt"
convert pdf "$scratch/lease.fodt"
convert 'pdf:writer_pdf_Export:{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"pear"},"PageRange":{"type":"string","value":"2"}}' lease.fodt "$scratch"
mv "$scratch/lease.pdf" ../locked.pdf
sed 's/; font-size: 0//' ../pruning.html >"$scratch/pruning.html"
chromium --headless --no-sandbox --print-to-pdf=../pruning.pdf "$scratch/pruning.html"
chromium --headless --no-sandbox --window-size=300,200 --screenshot="$scratch/page.png" "$scratch/pruning.html"
convert pdf "$scratch/page.png" "$scratch"
mv "$scratch/page.pdf" ../scan.pdf
