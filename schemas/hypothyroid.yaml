# A pandera schema, drafted from 3,163 rows. Keep it in git, and tighten it with what you know.
# Bounds are loose, so that fresh rows pass. A column may have gaps only where it is nullable.
schema_type: dataframe
strict: false  # true refuses columns that are not listed here
columns:
  age:
    dtype: Int64
    nullable: true  # 446 empty
    ge: 0
    le: 200  # seen: 1 to 98
  sex:
    dtype: str
    nullable: true  # 73 empty
    isin: [F, M]
  on_thyroxine:
    dtype: str
    isin: [f, t]
  query_on_thyroxine:
    dtype: str
    isin: [f, t]
  on_antithyroid_medication:
    dtype: str
    isin: [f, t]
  thyroid_surgery:
    dtype: str
    isin: [f, t]
  query_hypothyroid:
    dtype: str
    isin: [f, t]
  query_hyperthyroid:
    dtype: str
    isin: [f, t]
  pregnant:
    dtype: str
    isin: [f, t]
  sick:
    dtype: str
    isin: [f, t]
  tumor:
    dtype: str
    isin: [f, t]
  lithium:
    dtype: str
    isin: [f, t]
  goitre:
    dtype: str
    isin: [f, t]
  TSH_measured:
    dtype: str
    isin: ["n", "y"]
  TSH:
    dtype: float64
    nullable: true  # 468 empty
    ge: 0
    le: 10000  # seen: 0 to 530
  T3_measured:
    dtype: str
    isin: ["n", "y"]
  T3:
    dtype: float64
    nullable: true  # 695 empty
    ge: 0
    le: 200  # seen: 0 to 10.2
  TT4_measured:
    dtype: str
    isin: ["n", "y"]
  TT4:
    dtype: float64
    nullable: true  # 249 empty
    ge: 0
    le: 5000  # seen: 2 to 450
  T4U_measured:
    dtype: str
    isin: ["n", "y"]
  T4U:
    dtype: float64
    nullable: true  # 248 empty
    ge: 0
    le: 20  # seen: 0 to 2.21
  FTI_measured:
    dtype: str
    isin: ["n", "y"]
  FTI:
    dtype: float64
    nullable: true  # 247 empty
    ge: 0
    le: 20000  # seen: 0 to 881
  TBG_measured:
    dtype: str
    isin: ["n", "y"]
  TBG:
    dtype: float64
    nullable: true  # 2,903 empty
    ge: 0
    le: 600  # seen: 0 to 122
  label:
    dtype: str
    isin: [hypothyroid, negative]
