let () =
  List.init 100000 (fun i -> i * i mod 101)
  |> List.sort_uniq compare |> List.length |> Printf.printf "%d squares\n"
