// What chart.go, steps.go and flame.go write. A null is a value that was not measured.

interface View {
  linked?: Chart[];
  marks?: Mark[];
  charts?: Chart[];
  flame?: Frame;
  note?: string;
  end?: number;
  step?: number;
}

interface Chart {
  title: string;
  x?: Axis;
  y: Axis;
  lines?: Line[];
  heat?: Heat;
  marks?: Mark[];
  wide?: boolean;
}

interface Axis {
  label?: string;
  unit?: "ms" | "s" | "B" | "/s" | "%" | "cores" | "nines";
  log?: boolean;
  tight?: boolean;
  names?: string[];
}

interface Line {
  name: string;
  pen?: number;
  x?: number[];
  y: (number | null)[];
  shape?: "dots" | "both";
  knee?: number;
}

interface Mark {
  kind: "spike" | "event" | "stage" | "band";
  from: number;
  to?: number;
  label: string;
}

interface Heat {
  low: number;
  high: number;
  rows: number;
  most: number;
  columns: string[];
}

/** Its name, milliseconds of CPU, kind and children. */
interface Frame {
  n: string;
  v: number;
  k?: string;
  c?: Frame[];
}

// The scripts' own.

type Span = [number, number];

/** A line in which every value has its place. */
type Placed = Line & { x: number[] };

/** What a chart on a timeline shares with the others. */
interface Link {
  key: string;
  span: Span;
  step: number;
  marks: Mark[];
  first: boolean;
  last: boolean;
  zoom(span?: Span): void;
}
