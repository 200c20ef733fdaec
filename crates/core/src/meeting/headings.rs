//! The fixed words of minutes, in the five languages.

#[derive(Clone, Copy)]
pub enum Word {
    Title,
    Type,
    Date,
    Participants,
    Follows,
    Rounds,
    Result,
    Consensus,
    NoConsensus,
    NotFinished,
    AdoptedBy,
    Agenda,
    Comments,
    Decisions,
    NotAgreed,
    Rationale,
    Dissent,
    Concern,
    Reject,
    NoAnswer,
    Milestones,
    ActionItems,
    Acceptance,
    OpenQuestions,
}

impl Word {
    /// In English, for any other language.
    pub fn said_in(self, language: &str) -> &'static str {
        let at = ["en", "ko", "ja", "zh", "es"].iter().position(|code| *code == language);
        self.in_every_language()[at.unwrap_or(0)]
    }

    pub fn in_every_language(self) -> [&'static str; 5] {
        match self {
            Self::Title => {
                ["Meeting Minutes", "회의록", "議事録", "会议纪要", "Acta de la reunión"]
            }
            Self::Type => ["Type", "유형", "種別", "类型", "Tipo"],
            Self::Date => ["Date", "날짜", "日付", "日期", "Fecha"],
            Self::Participants => ["Participants", "참석자", "参加者", "参会者", "Participantes"],
            Self::Follows => ["Follows", "이전 회의", "前回の会議", "上次会议", "Reunión anterior"],
            Self::Rounds => ["Rounds", "라운드", "ラウンド", "轮次", "Rondas"],
            Self::Result => ["Result", "결과", "結果", "结果", "Resultado"],
            Self::Consensus => ["Consensus", "합의됨", "合意", "达成共识", "Consenso"],
            Self::NoConsensus => {
                ["No consensus", "합의 없음", "合意なし", "未达成共识", "Sin consenso"]
            }
            Self::NotFinished => ["Not finished", "끝나지 않음", "未了", "未结束", "Sin terminar"],
            Self::AdoptedBy => ["adopted by", "채택한 사람:", "採択者:", "采纳人:", "adoptada por"],
            Self::Agenda => ["Agenda", "안건", "議題", "议程", "Orden del día"],
            Self::Comments => [
                "User Comments",
                "사용자 의견",
                "ユーザーの意見",
                "用户意见",
                "Comentarios del usuario",
            ],
            Self::Decisions => ["Decisions", "결정 사항", "決定事項", "决定", "Decisiones"],
            Self::NotAgreed => [
                "Last Proposal, Not Agreed",
                "합의되지 않은 마지막 제안",
                "合意に至らなかった最終案",
                "未获同意的最后提案",
                "Última propuesta, no acordada",
            ],
            Self::Rationale => ["Rationale", "근거", "根拠", "理由", "Justificación"],
            Self::Dissent => ["Dissent", "이견", "異論", "异议", "Disensos"],
            Self::Concern => ["concern", "우려", "懸念", "顾虑", "reserva"],
            Self::Reject => ["reject", "반대", "反対", "反对", "rechazo"],
            Self::NoAnswer => ["no answer", "무응답", "無回答", "未答复", "sin respuesta"],
            Self::Milestones => ["Milestones", "마일스톤", "マイルストーン", "里程碑", "Hitos"],
            Self::ActionItems => {
                ["Action Items", "실행 항목", "アクション項目", "行动项", "Acciones"]
            }
            Self::Acceptance => ["Acceptance", "완료 기준", "完了条件", "验收标准", "Aceptación"],
            Self::OpenQuestions => {
                ["Open Questions", "미결 사항", "未解決の事項", "待解决问题", "Preguntas abiertas"]
            }
        }
    }
}
